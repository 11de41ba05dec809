"""What Hugging Face Trainer, TRL and PEFT save in an output folder."""
