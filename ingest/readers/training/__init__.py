"""What trainers, and the tools that watch them, write. A new trainer is one module and a line in `console`."""

from ingest.readers.training import console, goodput, hf_files, mlperf, nvidia_smi

READERS = (goodput.READER, hf_files.READER, mlperf.READER, nvidia_smi.READER, console.READER)
