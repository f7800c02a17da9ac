#!/bin/bash
# A job array that trains one problem once per seed, into DIR/seed-N.h5. Each job requeues itself
# until its run is done. Copy it, edit it, and:
#
#   ./run exec sbatch jobs/slurm/seeds.sbatch PROBLEM DIR [FLAG...]
#
#SBATCH --job-name=residua
#SBATCH --array=0-4
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
#SBATCH --time=12:00:00
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
##SBATCH --gres=gpu:1
#
# These three let a job stop at a checkpoint before its time is up, and carry on later.
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

usage='usage: sbatch seeds.sbatch PROBLEM DIR [FLAG...]'
problem=${1:?$usage} out=${2:?$usage} seed=${SLURM_ARRAY_TASK_ID:?$usage}
shift 2

# Load modules here, or name the program by its path.
residua=$(command -v residua) || { echo "error: residua is not on PATH" >&2; exit 2; }
source "$(dirname "$(readlink -f "$residua")")/../share/residua/slurm/supervise.sh" || exit 2

supervise "$residua" train "$problem" --seed "$seed" --out "$out/seed-$seed.h5" "$@"
