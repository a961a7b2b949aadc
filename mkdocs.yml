site_name: labelkin
site_description: Find wrong labels by checking each against its context.
use_directory_urls: false # so that the built site also opens from a folder

nav:
  - Start: index.md
  - Clean a set:
      - tables.md
      - certificates.md
  - Accept a delivery:
      - deliveries.md
      - vendors.md
      - versions.md
  - Label with a model:
      - language-models.md
  - Label with a team:
      - campaigns.md
      - label-studio.md
  - Kinds of data:
      - documents.md
      - scenes.md
      - activities.md
      - multi-label.md
      - entities.md
  - Look it up:
      - reference.md
      - python.md
      - glossary.md
      - cleanlab.md
  - Background:
      - how-it-works.md
      - benchmarks.md
      - paper.md
      - contributing.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, returns_multiple_items: false, returns_named_value: false }
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
