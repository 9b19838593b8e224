format_sources += files(
  'attribute_values.cpp',
  'control_flow.cpp',
  'dialect.cpp',
  'draft.cpp',
  'known_attributes.cpp',
  'model_file.cpp',
  'narrow_types.cpp',
  'origins.cpp',
  'parts.cpp',
  'protos.cpp',
  'result_dtypes.cpp',
  'tensor_proto.cpp',
  'translation.cpp',
)
subdir('ops')
