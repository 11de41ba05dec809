"""Find files, and give their bytes and lines."""

BUCKET_SCHEMES = ("s3://", "gs://", "az://")
