# clustersel retention --config retention.yaml
# Keys are the command's options. Paths are relative to this file. The command line wins.
alignment: [upstream5000.maf.gz]
tree: species.nwk
output: retention-run
k: 10
mask-repeats: true
cluster: slurm
jobs: 20
