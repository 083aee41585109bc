# micromamba create -f environment.yml, from the top of the checkout.
# .ci/environment.py writes this file from the pins in pyproject.toml, so edit those.
# Snakemake is not on conda-forge, which is why pip installs the packages.
name: vbhmm
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -e .[jupyter]
      - charset-normalizer==3.5.3
      - fonttools==4.69.1
      - greenlet==3.5.6
      - hmmlearn==0.3.3
      - hypothesis==6.177.3
      - ipykernel==7.4.0
      - jinja2==3.1.6
      - jsonschema==4.26.0
      - latex2mathml==3.81.1
      - loky==3.7.0
      - matplotlib==3.11.2
      - mistune==3.4.0
      - mpmath==1.4.1
      - narwhals==2.31.0
      - nbclient==0.11.0
      - nbconvert==7.17.2
      - numba==0.68.1; sys_platform != 'darwin' or platform_machine != 'x86_64'
      - numba==0.62.1; sys_platform == 'darwin' and platform_machine == 'x86_64'
      - numpy==2.4.6; sys_platform != 'darwin' or platform_machine != 'x86_64'
      - numpy==2.3.5; sys_platform == 'darwin' and platform_machine == 'x86_64'
      - openpyxl==3.1.5
      - pandas==3.1.2
      - polars==2.2.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pypdf==7.4.2
      - pytest==9.2.0
      - pytest-cov==7.1.0
      - pytest-xdist==3.9.0
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - scipy==1.17.1
      - seaborn==0.13.2
      - snakemake==9.27.2
      - snakemake-executor-plugin-cluster-generic==1.0.9
      - snakemake-executor-plugin-slurm==2.8.0; sys_platform != 'darwin' or platform_machine != 'x86_64'
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - typst==0.15.2
      - xopen==2.1.0
