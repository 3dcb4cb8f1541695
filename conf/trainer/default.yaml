# Arguments of Lightning's Trainer. Add any other as +trainer.NAME=VALUE.
max_epochs: 20
accelerator: auto
devices: 1
num_nodes: 1
strategy: auto
gradient_clip_val: null
limit_train_batches: null
deterministic: null
