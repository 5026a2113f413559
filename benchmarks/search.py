"""Search: retrieval rates through an index, and its speed and memory.

python benchmarks/search.py [accuracy] [small] [commands] [million[=COUNT]]

Every part needs TEXLOOM_DATA.
"""

import time
from pathlib import Path

import numpy as np
import PIL.Image

import public
import texloom
from measure import TEXLOOM, duration, main, run, table
from public import DATA, SETS
from texloom.images.boxes import Box, tiles_of
from texloom.images.pixels import resized
from texloom.search import build_index, building, items, open_index
from texloom.search.changes import File
from texloom.search.database import transaction

INDEXED, TOP, REPEATS = 8, 15, 3


def save(pixels: np.ndarray, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)
    return path


def classes(name: str, scratch: Path) -> list[list[Path]]:
    """Each class's files. A Brodatz plate is resized to 512² and cut in 16, as in the paper."""
    if name != "brodatz":
        return public.classes(name)

    def cut(file: Path) -> list[Path]:
        plate = resized(texloom.read_image(file), (512, 512))
        boxes = enumerate(tiles_of((512, 512), 128, "shift"))
        return [save(box.cut(plate), scratch / name / f"{file.stem}_{n}.bmp") for n, box in boxes]

    return [cut(file) for (file,) in public.classes(name)]


def dealt(groups: list[list[Path]], seed: int) -> tuple[list[list[Path]], list[list[Path]]]:
    """Each class's indexed files, and its queries."""
    rng = np.random.default_rng(seed)
    mixed = [[group[place] for place in rng.permutation(len(group))] for group in groups]
    return [group[:INDEXED] for group in mixed], [group[INDEXED:] for group in mixed]


def rate(index, indexed: list[list[Path]], queries: list[list[Path]], **options) -> float:
    shares = [
        len({match.path for match in index.search(query, TOP, **options)} & set(own)) / INDEXED
        for own, asked in zip(indexed, queries, strict=True)
        for query in asked
    ]
    return 100 * float(np.mean(shares))


def standardised_rate(indexed: list[list[Path]], queries: list[list[Path]]) -> float:
    """The default's features without the learned metric."""
    from texloom.experiment.retrieval import retrieve

    files = [[file for group in side for file in group] for side in (indexed, queries)]
    labels = [np.repeat(np.arange(len(side)), list(map(len, side))) for side in (indexed, queries)]
    descriptor = texloom.descriptor("ring_cn").fit(files[0])
    rows = map(descriptor.transform, files)
    return 100 * retrieve(*rows, *labels, top=TOP, distance=None, standardize=True)[1].mean()


def accuracy() -> None:
    scratch = Path.cwd()

    def row(name: str) -> list[str]:
        groups, rates = classes(name, scratch), []
        for seed in range(REPEATS):
            indexed, queries = dealt(groups, seed)
            files = [file for group in indexed for file in group]
            edge = build_index(files, scratch / f"{name}-edge-{seed}", "edge_region")
            default = build_index(files, scratch / f"{name}-{seed}")
            rates.append(
                [
                    rate(edge, indexed, queries),
                    rate(edge, indexed, queries, method="two-stage"),
                    standardised_rate(indexed, queries),
                    rate(default, indexed, queries),
                ]
            )
        return [name, *(f"{mean:.1f}" for mean in np.mean(rates, axis=0))]

    header = ["Set", "`edge_region`", "in two stages", "`ring_cn`, standardised", "default"]
    table(header, map(row, SETS))


def small() -> None:
    """The metric is learned from a few images; the rest are added to the frozen index."""
    scratch = Path.cwd()

    def row(name: str) -> list[str]:
        indexed, queries = dealt(classes(name, scratch), 0)
        files = [file for group in indexed for file in group]
        mixed = [files[place] for place in np.random.default_rng(0).permutation(len(files))]
        rates = []
        for place, first in enumerate([mixed[:1], mixed[:2], mixed[:20], files[::INDEXED]]):
            build_index(first, output := scratch / f"small-{name}-{place}")
            rates.append(f"{rate(build_index(files, output), indexed, queries):.1f}")
        return [name, *rates]

    table(["Learned from", "1 image", "2", "20", "one of each class"], map(row, SETS))


def crops(count: int, side: int, seed: int) -> list[np.ndarray]:
    """Squares from anywhere in the colour sets' images, under various exposures."""
    rng = np.random.default_rng(seed)
    files = texloom.find_images(*(DATA / name for name in SETS[1:]))
    cut = []
    for file, share in zip(
        files, rng.multinomial(count, [1 / len(files)] * len(files)), strict=True
    ):
        pixels = texloom.read_image(file) if share else None
        for _ in range(share):
            x, y = rng.integers(len(pixels) - side + 1, size=2)
            piece = Box(x, y, side, side).cut(pixels) * rng.uniform(0.7, 1.1, 3).astype("f4")
            cut.append(piece.clip(0, 255).astype(np.uint8))
    return cut


def commands() -> None:
    for place, pixels in enumerate(crops(10_000, 128, 0)):
        query = save(pixels, Path(f"images/{place}.jpg"))
    lines = {
        "`extract`": (1, "extract images --no-cache -o table.npz"),
        "`index`": (1, "index images --no-cache -o index"),
        "`index` again": (1, "index images -o index"),
        "`search`": (4, f"search index {query}"),
    }
    best = {
        k: min(run(*TEXLOOM, *line.split()) for _ in range(n)) for k, (n, line) in lines.items()
    }
    rows = ([name, duration(seconds), f"{peak:.0f} MB"] for name, (seconds, peak) in best.items())
    table(["10,000 JPEGs of 128²", "Time", "Memory"], rows)


def million(count: str = "1000000") -> None:
    """Describing a million images is slow, so 40,000 are, and each stands for a cloud of vectors
    that are spread as widely as it is from its nearest neighbours."""
    import faiss

    scratch = Path.cwd()
    rng, file = np.random.default_rng(0), scratch / "million.index"
    build_index([DATA / name for name in SETS[1:]], file)
    with transaction(file) as database:
        space, writer = items.read_space(database), building._Writer(file, database.get("revision"))
    real = space.vectors(space.descriptor.transform(crops(40_000, 64, 1)))
    near = faiss.knn(real, real, 9)[1]
    with writer() as (database, home):
        for start in range(len(items.read_files(database)), int(count), 10_000):
            centres = rng.integers(len(real), size=min(10_000, int(count) - start))
            spread = real[near[centres, rng.integers(1, 9, len(centres))]] - real[centres]
            vectors = real[centres] + spread * rng.standard_normal(spread.shape, np.float32)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            files = [File(f"{scratch}/{start + n}.png", str(scratch)) for n in range(len(centres))]
            items.add(database, home, files, [[None]] * len(files), vectors)
    building._prepare_first_stage(writer, lambda *_: None)
    time_queries(file, scratch)


def time_queries(file: Path, scratch: Path) -> None:
    queries, index = crops(200, 96, 2), open_index(file)
    _, peak = run(*TEXLOOM, "search", file, save(queries[0], scratch / "q.png"))
    began = time.perf_counter()
    index.search(queries[0])
    opening = time.perf_counter() - began
    found, times = {}, {}
    for method in ("auto", "exact"):
        found[method], times[method] = [], []
        for query in queries:
            began = time.perf_counter()
            matches = index.search(query, method=method)
            times[method].append(time.perf_counter() - began)
            found[method].append({match.path for match in matches})
    recall = np.mean([len(a & b) / TOP for a, b in zip(*found.values(), strict=True)])
    median, slow = map(duration, np.quantile(times["auto"], [0.5, 0.99]))
    table(
        [f"{len(index):,} vectors", ""],
        [
            ["A query, describing included: median, 99th percentile", f"{median}, {slow}"],
            ["The same, exactly", duration(float(np.median(times["exact"])))],
            ["Recall@15 against exact search", f"{recall:.3f}"],
            ["Opening", duration(opening)],
            ["Memory of `texloom search`", f"{peak:.0f} MB"],
            ["The file", f"{file.stat().st_size / 1e6:.0f} MB"],
        ],
    )


if __name__ == "__main__":
    main(accuracy, small, commands, million)
