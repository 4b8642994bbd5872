site_name: covey
site_description: Ensemble learning on tables, with error bars
site_dir: build/site
strict: true
# The built pages open from the disk, and fetch nothing from the network.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

nav:
  - Start: index.md
  - Migrating: migrating.md
  - Using it:
      - Command line: command-line.md
      - Tables and files: data.md
      - The report: report.md
      - Explanations: explanations.md
  - Methods:
      - Automatic ensembles: auto.md
      - Objectives and decisions: objectives.md
      - Derived columns and text: derived-columns.md
      - Trees, forests and bags: forests.md
      - Boosting: boosting.md
      - Stacking and voting: stacking.md
      - Why ensembles work: theory.md
  - Error bars:
      - The bootstrap: bootstrap.md
      - Scores and comparisons: scores.md
      - Conformal intervals and sets: prediction-intervals.md
  - In production:
      - Deployment: deployment.md
      - Drift: drift.md
      - Dask: dask.md
  - Reference:
      - Benchmarks: benchmarks.md
      - Limits: limits.md
      - Model format: model-format.md
      - The JSON export: json-export.md
      - Architecture: architecture.md
  - API:
      - Overview: api/index.md
      - Automatic ensembles: api/auto.md
      - Trees and forests: api/trees.md
      - Bagging: api/bagging.md
      - Boosting: api/boosting.md
      - Voting and stacking: api/stacking.md
      - Statistics: api/statistics.md
      - Explanations and the report: api/explanations.md
      - Files: api/files.md
      - Figures: api/plot.md
      - Dask: api/dask.md
      - Results: api/results.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
extra_css: [style.css]

markdown_extensions:
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # Estimators put their docstrings and signatures together at import.
            force_inspection: true
            extensions: [docs/api/docstrings.py]
            docstring_style: numpy
            # The last are the methods with which covey itself builds and lays out results.
            filters: ["!^_", "!^set_.+_request$", "!^(of|cells|footnotes|caution)$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 88
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
