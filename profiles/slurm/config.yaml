# snakemake --profile profiles/slurm --configfile config/full.yaml
# Add your site's slurm_account and slurm_partition to default-resources if it needs them.
executor: slurm
jobs: 200
latency-wait: 60
retries: 1
keep-going: true
default-resources:
  mem_mb: 1000
  runtime: 10
set-resources:
  fit: {mem_mb: 2000, runtime: 120}
  exact: {mem_mb: 2000, runtime: 120}
  trial: {mem_mb: 2000, runtime: 120}
  collect: {mem_mb: 2000, runtime: 30}
  figures: {mem_mb: 4000, runtime: 30}
  check: {mem_mb: 2000, runtime: 60}
# Most jobs take seconds, which is less than a scheduler takes to start one.
groups:
  sample: sampling
  fit: fitting
group-components:
  sampling: 20
  fitting: 4
