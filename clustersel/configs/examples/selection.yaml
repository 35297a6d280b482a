# clustersel selection --config selection.yaml
# Keys are the command's options. Paths are relative to this file. The command line wins.
peaks: [liver.narrowPeak, brain.narrowPeak]
genome: hg38.2bit
alignment: [hg38.panTro6.net.axt.gz, hg38.gorGor6.net.axt.gz]
focal: hg38
sister: panTro6
outgroup: gorGor6
sister-control: true
output: selection-run
cluster: slurm
jobs: 6
