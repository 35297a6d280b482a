# PBS Professional and OpenPBS, which get "-l select=1:ncpus=...:mem=...".
# Your Dask configuration (~/.config/dask/jobqueue.yaml) overrides these settings.
jobqueue:
  pbs:
    cores: 4
    memory: 8GiB
    walltime: "01:00:00"
    # queue: workq
    # account: my-lab
    # interface: ib0
