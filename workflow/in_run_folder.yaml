# `vbhmm replicate` adds this to the config: the working folder is the run's own.
in_run_folder: true
