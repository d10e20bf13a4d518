load_from:
  - python_module:
      module_name: catalog_pipeline.definitions
      location_name: catalog_pipeline
