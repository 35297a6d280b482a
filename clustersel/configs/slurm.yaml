# Slurm. Your Dask configuration (~/.config/dask/jobqueue.yaml) overrides these settings.
# To change them for one project, copy this file and give the copy to --cluster.
jobqueue:
  slurm:
    cores: 4
    memory: 8GiB
    walltime: "01:00:00"
    # queue: normal
    # account: my-lab
    # interface: ib0                   # the network that reaches the compute nodes
    # job-directives-skip: ["--mem"]   # for a site that rejects --mem
