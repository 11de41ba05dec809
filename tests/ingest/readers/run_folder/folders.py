"""Synthetic files in the formats of Hugging Face Trainer's output folder."""

import io
import json
import pickle
import zipfile

SHAPE = {
    "model_type": "llama",
    "hidden_size": 8,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "vocab_size": 10,
}


def archive(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr(zipfile.ZipInfo("training_args/data.pkl"), data)
    return buffer.getvalue()


def arguments(output_dir, processes=1, **changes):
    """As `torch.save` writes an object of a class that is not installed."""
    values = {
        "output_dir": output_dir,
        "per_device_train_batch_size": 2,
        "gradient_accumulation_steps": 4,
        "gradient_checkpointing": False,
        "bf16": True,
        "packing": False,
        "max_length": 128,
        "seed": 42,
        "distributed_state": {
            "num_processes": processes,
            "distributed_type": "MULTI_GPU" if processes > 1 else "NO",
        },
        "_n_gpu": 1,
    }
    return archive(
        b"\x80\x02ctrl.trainer.sft_config\nSFTConfig\n)\x81" + pickle.dumps(values | changes, 2)[2:-1] + b"b."
    )


def adapter(model="./models/tiny", r=8):
    return json.dumps({"base_model_name_or_path": model, "peft_type": "LORA", "r": r})


def config(**changes):
    return json.dumps(SHAPE | {"dtype": "bfloat16"} | changes)


def history(last, loss=3.0):
    return [
        {"loss": loss - step / 100, "epoch": step / 40, "step": step, "num_tokens": 800.0 * step}
        for step in range(10, last + 1, 10)
    ]


def results(runtime, loss=3.0, batch=8):
    return {
        "train_runtime": runtime,
        "train_samples_per_second": round(40 * batch / runtime, 3),
        "train_steps_per_second": round(40 / runtime, 3),
        "train_loss": loss - 0.25,
        "epoch": 1.0,
    }


def state(step, runtime=None, loss=3.0, **more):
    closing = [results(runtime, loss) | {"step": step}] if runtime else []
    return json.dumps(
        {"global_step": step, "max_steps": 40, "log_history": history(step, loss) + closing} | more
    )


def bar(step, seconds, total=40):
    return f"\r{100 * step // total:3}%|##| {step}/{total} [{seconds // 60:02}:{seconds % 60:02}<01:00,  5.00s/it]"


def console(runtime=None, loss=3.0, first=1, last=40, is_logged=True):
    """Steps of 5 s, after a start-up of 60 s."""
    logged = {entry.pop("step"): entry for entry in history(40, loss)} if is_logged else {}
    text = "Loading checkpoint shards: 100%|##| 4/4 [09:00<00:00, 135.00s/it]\n"
    for step in range(first, last + 1):
        drawn = bar(step, 60 + 5 * (step - first + 1))
        text += drawn + (f"\r   \r{logged[step]}\n{drawn}" if step in logged else "")
    return text + (f"\r   \r{results(runtime, loss)}\n" if runtime else "")


def folder(path, runtime=260.1234, loss=3.0, **changes):
    """A finished LoRA run, by the paths of its files."""
    saved = {"training_args.bin": arguments(path, **changes), "adapter_config.json": adapter()}
    files = {
        **saved,
        **{f"checkpoint-20/{name}": content for name, content in saved.items()},
        "checkpoint-20/trainer_state.json": state(20, loss=loss),
        "trainer_state.json": state(40, runtime, loss),
        "train_results.json": json.dumps(results(runtime, loss)),
    }
    return {f"{path}/{name}": content for name, content in files.items()}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root
