#!/usr/bin/env bash
# A small job for the driver, which submits the workers:
#   sbatch jobs/driver.slurm retention promoters.maf.gz --tree species.nwk -o run
#SBATCH --job-name=csel-driver
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=24:00:00
exec "${CLUSTERSEL:-clustersel}" "$@" --cluster "${PROFILE:-slurm}" --jobs "${JOBS:-10}"
