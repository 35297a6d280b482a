#!/usr/bin/env bash
# The whole run in one allocation:
#   sbatch jobs/single-node.slurm retention promoters.maf.gz --tree species.nwk -o run
# If it runs out of time, submit it again and it goes on from its checkpoints.
#SBATCH --job-name=clustersel
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=04:00:00
exec "${CLUSTERSEL:-clustersel}" "$@" --workers "${SLURM_CPUS_PER_TASK:-1}"
