name: mottle
display_name: mottle
categories: [Segmentation, Annotation, IO]
contributions:
  commands:
    - id: mottle.read
      title: Open an image or a saved result with mottle
      python_name: mottle.napari.layers:reader_for
    - id: mottle.panel
      title: Segment and paint
      python_name: mottle.napari.panel:Panel
    - id: mottle.audit
      title: Audit by points
      python_name: mottle.napari.audit_panel:AuditPanel
  readers:
    - command: mottle.read
      accepts_directories: true
      filename_patterns: ["*"]  # the reader asks the registry of formats
  widgets:
    - command: mottle.panel
      display_name: Segment and paint
    - command: mottle.audit
      display_name: Audit by points
