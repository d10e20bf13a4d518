from catalog_pipeline.cli import main

main()
