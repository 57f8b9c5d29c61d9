"""Each library's own training and validation loaders, made from one panel."""

import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader

WINDOW, HORIZON, STEPS, CUT = 24, 6, 400, 320
COLUMNS = ["heat", "price", "load"]


def panel(shops=3):
    frames = []
    for shop in range(shops):
        random, steps = np.random.default_rng(shop), np.arange(STEPS)
        noise = random.normal(size=(3, STEPS))
        load = 40 + steps / 20 + 5 * np.sin(steps * np.pi / 12) + noise[0].cumsum() / 4 + noise[1]
        columns = {"load": load, "heat": 9 + steps / 50 + noise[2], "price": random.random(STEPS)}
        time = pd.date_range("2031-03-01", periods=STEPS, freq="h")
        frames.append(pd.DataFrame(columns | {"shop": f"s{shop}", "step": steps, "time": time}))
    return pd.concat(frames, ignore_index=True)


def parts(frame, cut):
    """Validation targets begin at CUT. Training goes up to `cut`."""
    return frame[frame.step < cut], frame[frame.step >= CUT - WINDOW]


def forecasting_set(frame, **options):
    from pytorch_forecasting import TimeSeriesDataSet

    return TimeSeriesDataSet(
        frame,
        **{
            "time_idx": "step",
            "target": "load",
            "group_ids": ["shop"],
            "max_encoder_length": WINDOW,
            "min_encoder_length": WINDOW // 2,
            "max_prediction_length": HORIZON,
            "static_categoricals": ["shop"],
            "time_varying_known_reals": ["price"],
            "time_varying_unknown_reals": ["heat", "load"],
            "add_relative_time_idx": True,
            "add_encoder_length": True,
        }
        | options,
    )


def pytorch_forecasting(frame, cut=CUT, **options):
    training = forecasting_set(parts(frame, cut)[0], **options)
    held_out = type(training).from_dataset(
        training, frame, min_prediction_idx=CUT, stop_randomization=True
    )
    return training.to_dataloader(batch_size=64), held_out.to_dataloader(False, batch_size=64)


def darts(frame, cut=CUT):
    from darts import TimeSeries
    from darts.models.forecasting.torch_forecasting_model import _batch_collate_fn_train
    from darts.utils.data import SequentialTorchTrainingDataset

    def loader(part, shuffle):
        load, heat, price = (
            [TimeSeries.from_dataframe(rows, "time", name) for _, rows in part.groupby("shop")]
            for name in ("load", "heat", "price")
        )
        dataset = SequentialTorchTrainingDataset(
            load, heat, price, input_chunk_length=WINDOW, output_chunk_length=HORIZON
        )
        return DataLoader(dataset, 32, shuffle, collate_fn=_batch_collate_fn_train)

    return tuple(map(loader, parts(frame, cut), (True, False)))


def gluonts(frame, cut=CUT, estimator="DeepAREstimator"):
    """It validates on the last window of each series, so each origin is a series of its own."""
    import gluonts.torch
    from gluonts.dataset.pandas import PandasDataset
    from gluonts.itertools import Cached

    known, options = ["price", "heat"], {"num_feat_dynamic_real": 2, "lags_seq": [1, 2]}
    past = None
    if estimator != "DeepAREstimator":
        known, past, options = ["price"], ["heat"], {"dynamic_dims": [1], "past_dynamic_dims": [1]}
    model = getattr(gluonts.torch, estimator)(
        "h", HORIZON, context_length=WINDOW, num_batches_per_epoch=80, **options
    )

    def transformed(ends):
        series = [
            rows[rows.step < end].set_index("time")
            for _, rows in frame.groupby("shop")
            for end in ends
        ]
        dataset = PandasDataset(
            series, "load", feat_dynamic_real=known, past_feat_dynamic_real=past
        )
        return Cached(model.create_transformation().apply(dataset))

    np.random.seed(0)
    module = model.create_lightning_module()
    return (
        model.create_training_data_loader(transformed([cut]), module),
        model.create_validation_data_loader(transformed(range(STEPS, CUT + 5, -2)), module),
    )


def neuralforecast(frame, cut=CUT):
    from neuralforecast.tsdataset import TimeSeriesDataset, TimeSeriesLoader

    def loader(part):
        # The last series starts later, so it is padded.
        part = part[(part.shop != "s2") | (part.step >= 1)][["shop", "time", *COLUMNS]]
        dataset, *_ = TimeSeriesDataset.from_df(
            part, id_col="shop", time_col="time", target_col="load"
        )
        return TimeSeriesLoader(dataset, batch_size=2)

    # It has no targets of its own, so only held-out rows that end in training data can be told.
    return tuple(map(loader, parts(frame, cut if cut == CUT else STEPS)))


class Slices(torch.utils.data.Dataset):
    """The Time-Series-Library is no package. Its datasets give items like these."""

    label_len, target = 12, "load"

    def __init__(self, rows):
        self.values = rows[COLUMNS].to_numpy()
        self.marks = np.column_stack([rows.time.dt.hour / 23, rows.time.dt.weekday / 6]) - 0.5

    def __len__(self):
        return len(self.values) - WINDOW - HORIZON + 1

    def __getitem__(self, start):
        end = start + WINDOW
        past, ahead = slice(start, end), slice(end - self.label_len, end + HORIZON)
        return self.values[past], self.values[ahead], self.marks[past], self.marks[ahead]


def time_series_library(frame, cut=CUT):
    training, held_out = map(Slices, parts(frame[frame.shop == "s0"], cut))
    return DataLoader(training, 32, shuffle=True), DataLoader(held_out, 32)
