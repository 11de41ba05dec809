.PHONY: test-spark

# The JVM's quick compiler suits a run that is all start-up, but its default room for code is too small for Spark.
test-spark: .venv/.dev .venv/.spark ## Compare every view and question on local Spark with DuckDB (needs Java 17)
	JDK_JAVA_OPTIONS="-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC" $(BIN)/pytest -q -n 2 tests/warehouse/dialects/spark/on_spark_*.py $(FLAGS)
