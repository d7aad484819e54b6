"""What gdcli is measured against, and its own parts alone: peers.py NAME ARGUMENTS.

Each imports only what it needs, as a user's script would.
"""

import os
import sys
import time

ROUNDS = 200
TIME_FORMATS = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M"]


def timed(work):
    started = time.perf_counter()
    work()
    print(time.perf_counter() - started)


def hand_written_loop(epochs):
    x, write = 1.0, sys.stdout.write
    write("epoch,x,value,gradient_x,next_x,error\n")
    for epoch in range(1, int(epochs) + 1):
        value, slope = x**2 + x - 6, 2 * x + 1
        following = x - 1e-7 * slope
        write(f"{epoch},{x},{value},{slope},{following},{abs(following - x)}\n")
        x = following


def curve_fit(path):
    import numpy as np
    from pyarrow import csv
    from scipy.optimize import curve_fit

    x, y = (column.to_numpy() for column in csv.read_csv(path).columns)
    fitted, covariance = curve_fit(lambda x, a, b, c: a * np.exp(-b * x) + c, x, y)
    print(fitted, np.sqrt(covariance.diagonal()))


def pyarrow_read(path):
    from pyarrow import csv

    timed(lambda: csv.read_csv(path))


def write_parquet(path, copy):
    from pyarrow import csv, parquet

    parquet.write_table(csv.read_csv(path), copy)


def gdcli_read(path):
    from gdcli.data.options import ReadOptions
    from gdcli.data.table import open_table, read_table

    def read():
        file = open_table(path, ReadOptions(), print)
        read_table(file, dict.fromkeys(range(len(file.names))), print, len(file.names) - 1)

    timed(read)


def _arrays(path, target, header):
    """Text becomes whole-number codes, which is the least work that LightGBM accepts."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    table = csv.read_csv(path, csv.ReadOptions(autogenerate_column_names=header == "no-header"))
    columns = [
        column.combine_chunks().dictionary_encode().indices
        if column.type == pa.string()
        else column
        for column in table.columns
    ]
    labels = np.unique(columns.pop(int(target)).to_numpy(), return_inverse=True)[1]
    return np.column_stack([column.to_numpy() for column in columns]), labels


def _settings(labels, depth):
    classes = int(labels.max()) + 1
    task = (
        {"objective": "binary"}
        if classes == 2
        else {"objective": "multiclass", "num_class": classes}
    )
    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    shape = {"max_depth": int(depth), "num_leaves": 2 ** int(depth)}
    return task | shape | {"num_threads": threads, "verbose": -1}


def _train_lightgbm(x, labels, depth=1):
    import lightgbm

    return lightgbm.train(_settings(labels, depth), lightgbm.Dataset(x, labels), ROUNDS)


def lightgbm_script(path, target=-1, header="header", depth=1):
    print(_train_lightgbm(*_arrays(path, target, header), depth).num_trees())


def lightgbm_save(path, model, depth, rounds):
    import lightgbm

    x, labels = _arrays(path, -1, "header")
    rows = lightgbm.Dataset(x, labels)
    lightgbm.train(_settings(labels, depth), rows, int(rounds)).save_model(model)


def lightgbm_predict(model, path):
    """Like `gdcli predict`, it writes the table with a class and a probability after each row."""
    import lightgbm
    import numpy as np
    from pyarrow import csv

    table = csv.read_csv(path)
    x = np.column_stack([column.to_numpy() for column in table.columns[:-1]])
    positive = lightgbm.Booster(model_file=model).predict(x)
    table = table.append_column("prediction", [np.where(positive >= 0.5, 1, -1)])
    csv.write_csv(table.append_column("probability", [positive]), sys.stdout.buffer)


def lightgbm_after_cleaning(path):
    """Written for the untidy table alone: it is told how to clean each column."""
    import numpy as np
    import pyarrow.compute as pc
    from pyarrow import csv

    def codes(texts):
        return pc.utf8_lower(texts).combine_chunks().dictionary_encode().indices.to_numpy()

    table = csv.read_csv(path, None, None, csv.ConvertOptions(timestamp_parsers=TIME_FORMATS))
    amounts = (table[name] for name in ("price", "stock", "share"))
    columns = [
        *(pc.replace_substring_regex(cells, "[$,%]", "").cast("float64") for cells in amounts),
        *(table[name].cast("timestamp[s]").cast("int64") for name in ("sold", "paid", "born")),
        codes(table["city"]),
        table["x"],
    ]
    print(_train_lightgbm(np.column_stack(columns), codes(table["y"])).num_trees())


def lightgbm_fit(path):
    import lightgbm  # noqa: F401

    x, labels = _arrays(path, -1, "header")
    timed(lambda: _train_lightgbm(x, labels))


def gdcli_fit(path):
    """As with LightGBM, the import is outside the time. Loading the cached kernels is inside."""
    import numba  # noqa: F401

    from gdcli.api.boost import BoostJob
    from gdcli.boosting.options import BoostOptions

    job = BoostJob(path, BoostOptions(rounds=ROUNDS), is_kept=False)
    job.records()  # reads the table, and runs no round yet
    timed(job.finish)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
