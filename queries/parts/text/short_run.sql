-- A text: the row's job, as a run to make.
concat(model, ' ', method, ' on ', num_gpus, ' × ', gpu_model, ' at length ', seq_len, ' and batch ', batch_size)
