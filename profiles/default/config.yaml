# Snakemake reads this on every run, and it outranks --profile: keep cluster settings out of it.
cores: all
scheduler: greedy
rerun-incomplete: true
# Snakemake's trigger `code` goes by a script's date. Each rule has its code's hashes as a param.
rerun-triggers: [mtime, params, input]
# Snakemake's lock outlives a killed run. workflow/rules/common.smk takes one that does not.
nolock: true
quiet: [host, reason]
