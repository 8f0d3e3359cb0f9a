#!/bin/sh
# A Slurm array job: each task predicts one shard, and all write to one folder.
#
#     sbatch --array=1-32 --cpus-per-task=8 array.sbatch --outdir models proteome.fa
#     sbatch --array=1-8 --gres=gpu:1 --cpus-per-task=16 array.sbatch --outdir models proteome.fa
#
# The arguments are tdf-predict's. A task that is killed and requeued goes on from where it was. To run a part of
# an array again, say how many shards the whole has: SHARDS=32 sbatch --array=7,19 array.sbatch ...
#
#SBATCH --job-name=tdfold
#SBATCH --array=1-8
#SBATCH --mem=8G
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=tdfold-%A-%a.log
set -eu

# Without SHARDS, the tasks are the shards, whether they are counted from 0 or from 1.
if [ -n "${SHARDS:-}" ]; then
    shard=$SLURM_ARRAY_TASK_ID/$SHARDS
elif [ $((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1)) = "$SLURM_ARRAY_TASK_COUNT" ] &&
    [ "$SLURM_ARRAY_TASK_MIN" -le 1 ]; then
    shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))/$SLURM_ARRAY_TASK_COUNT
else
    echo "This array is not 1-N, so set SHARDS to the number of shards in the whole." >&2
    exit 2
fi
exec tdf-predict --shard "$shard" --threads "${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}" "$@"
