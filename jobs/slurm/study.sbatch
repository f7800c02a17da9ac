#!/bin/bash
# A whole study as one MPI job, which requeues itself until it is done. Copy it, edit it, and:
#
#   ./run exec sbatch jobs/slurm/study.sbatch STUDY DIR [FLAG...]
#
#SBATCH --job-name=residua
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=1
#SBATCH --time=12:00:00
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
##SBATCH --gres=gpu:2
#
# These three let the job stop at a checkpoint before its time is up, and carry on later.
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

usage='usage: sbatch study.sbatch STUDY DIR [FLAG...]'
study=${1:?$usage} out=${2:?$usage}
shift 2

# Load modules here, or name the program by its path.
residua=$(command -v residua) || { echo "error: residua is not on PATH" >&2; exit 2; }
source "$(dirname "$(readlink -f "$residua")")/../share/residua/slurm/supervise.sh" || exit 2

# `srun --mpi=pmix --wait=30` can replace mpirun and its flag.
supervise mpirun --bind-to none "$residua" run "$study" --out "$out" "$@" || exit
"$residua" analyze "$out"
