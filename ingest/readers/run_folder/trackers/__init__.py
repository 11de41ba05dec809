"""The files of TensorBoard, MLflow and W&B."""
