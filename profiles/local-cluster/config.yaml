# Runs each job as a cluster would, through a submit command, but on this machine.
# snakemake --profile profiles/local-cluster, or vbhmm replicate --profile local-cluster
executor: cluster-generic
# Start the job script in the background and print its id, as sbatch or qsub would.
cluster-generic-submit-cmd: >-
  sh -c 'mkdir -p .snakemake/local-cluster;
  sh "$0" >".snakemake/local-cluster/$(basename "$0").log" 2>&1 </dev/null & echo $!'
jobs: 2
seconds-between-status-checks: 1
groups:
  sample: sampling
  fit: fitting
group-components:
  sampling: 20
  fitting: 4
