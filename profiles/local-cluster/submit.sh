#!/bin/sh
# Start the job script in the background and print its id, as sbatch or qsub would.
mkdir -p .snakemake/local-cluster
sh "$1" >".snakemake/local-cluster/$(basename "$1").log" 2>&1 </dev/null &
echo $!
