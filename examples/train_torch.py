"""A whole training script. Run it with: torchrun --nproc-per-node 2 examples/train_torch.py"""

import torch
import torch.distributed as dist
from torch import nn

import econtrol.torch

dist.init_process_group("gloo")
torch.manual_seed(dist.get_rank())

model = nn.Sequential(
    nn.Linear(32, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1)
)
optimizer = econtrol.torch.DistributedOptimizer(torch.optim.AdamW(model.parameters()), model)


def loss_on(inputs: torch.Tensor) -> torch.Tensor:
    return nn.functional.mse_loss(model(inputs), inputs[:, :1].sin())


for _ in range(300):
    optimizer.zero_grad()
    loss_on(torch.randn(64, 32)).backward()
    optimizer.step()

if dist.get_rank() == 0:
    model.eval()
    stats = optimizer.stats()
    saving = stats["bytes_dense"] / stats["bytes_sent"]
    print(f"loss {loss_on(torch.randn(1000, 32)):.3f}, with {saving:.0f} times fewer bytes")
dist.destroy_process_group()
