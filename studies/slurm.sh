#!/usr/bin/env bash
# Runs a study as a Slurm job array, and merges the shards once they have all ended.
#
#   slurm.sh DESIGN.toml OUT_DIR SHARDS [sbatch options, such as --time=2:00:00 --cpus-per-task=4]
#
# The options are for the shards alone. Give what both steps need in sbatch's environment variables,
# such as SBATCH_ACCOUNT and SBATCH_PARTITION.
# OUT_DIR must be on a file system that the nodes share, and `hazbayes` on their PATH.
# Submitting again resumes whatever is unfinished. Prints the id of the merge job.
set -euo pipefail
if (($# < 3)); then
  echo "usage: $0 DESIGN.toml OUT_DIR SHARDS [sbatch options]" >&2
  exit 2
fi
design=$1 out=$2 shards=$3
shift 3
mkdir -p "$out"

array=$(sbatch --parsable --job-name=hazbayes --array="1-$shards" --output="$out/shard-%a.log" \
  "$@" /dev/stdin "$design" "$out" "$shards" <<'TASK'
#!/bin/sh
exec hazbayes study "$1" --out "$2" --shard "$SLURM_ARRAY_TASK_ID/$3" --threads "${SLURM_CPUS_PER_TASK:-1}"
TASK
)

# `afterany`, so that a failed shard is named in merge.log and leaves no job waiting for ever.
sbatch --parsable --job-name=hazbayes-merge --dependency="afterany:${array%%;*}" \
  --output="$out/merge.log" /dev/stdin "$design" "$out" <<'MERGE'
#!/bin/sh
exec hazbayes study "$1" --out "$2" --merge
MERGE
