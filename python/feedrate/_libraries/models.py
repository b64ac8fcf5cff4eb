"""The models of `--model`, as a step that every library's batches can go through."""

from typing import Any

import torch
from torch import nn

from feedrate._timing import Step


def _small(num_classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, width, size, stride in ((3, 16, 5, 4), (16, 32, 3, 2), (32, 64, 3, 2)):
        convolution = nn.Conv2d(before, width, size, stride, size // 2, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, num_classes))


def training_step(name: str, classes: int, device: str) -> Step:
    classes = max(classes, 2)
    if name == "small":
        model = _small(classes)
    else:
        import torchvision

        model = torchvision.models.get_model(name, num_classes=classes)
    model.to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    # Every library's batch gets one layout, so that the step costs the same for all.
    def step(batch: Any) -> None:
        images, labels = batch
        images = images.to(device, non_blocking=True).to(
            torch.float32, memory_format=torch.channels_last
        )
        if not isinstance(labels, torch.Tensor):
            labels = torch.zeros(len(images), dtype=torch.int64)
        if len(images) > 1:  # batch normalisation cannot train on one value
            with torch.autocast("cuda", enabled=images.is_cuda):
                loss = nn.functional.cross_entropy(model(images), labels.to(device) % classes)
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            optimizer.zero_grad()

    return step
