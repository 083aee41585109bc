# Runs each job as a cluster would, through a submit command, but on this machine.
# From the top of the checkout: snakemake --profile profiles/local-cluster
executor: cluster-generic
cluster-generic-submit-cmd: sh profiles/local-cluster/submit.sh
jobs: 2
seconds-between-status-checks: 1
groups:
  sample: sampling
  fit: fitting
group-components:
  sampling: 20
  fitting: 4
