-- What nvidia-smi measured. One row per GPU and moment.
SELECT * EXCLUDE (row_key)
FROM stored.gpu_samples
