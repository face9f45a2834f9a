#!/bin/bash
# Usage: sbatch examples/train.sbatch DATA OUT
# Submit it again, or let Slurm requeue it, and the run goes on from its checkpoint.
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue

# With --clients given, the next job may have another number of nodes.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" build/econtrol train "$1" \
    --model mlp:800,460 --clients 32 --epochs 100 --out "$2" --resume
