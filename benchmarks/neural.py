"""The networks against the transformers library on PyTorch, and `siglip` in several languages.

python benchmarks/neural.py [dinov2] [siglip] [languages]
"""
# ruff: noqa: RUF001

import copy
import sys
import time

import numpy as np
import torch
from common import LABELLED, files_of, race, table
from PIL import Image
from transformers import AutoModel, AutoTokenizer

import pixkin
from pixkin.descriptors import get_descriptor
from pixkin.images.decode import decode

# Corel's classes, in the order of their folders. The translations are model-written.
LANGUAGES = {
    "English": "beach,buildings,bus,dinosaur,elephant,flower,food,horse,mountain,people",
    "French": "plage,bâtiments,autobus,dinosaure,éléphant,fleur,nourriture,cheval,montagne,gens",
    "German": "Strand,Gebäude,Bus,Dinosaurier,Elefant,Blume,Essen,Pferd,Berg,Menschen",
    "Spanish": "playa,edificios,autobús,dinosaurio,elefante,flor,comida,caballo,montaña,gente",
    "Italian": "spiaggia,edifici,autobus,dinosauro,elefante,fiore,cibo,cavallo,montagna,persone",
    "Portuguese": "praia,edifícios,ônibus,dinossauro,elefante,flor,comida,cavalo,montanha,pessoas",
    "Dutch": "strand,gebouwen,bus,dinosaurus,olifant,bloem,eten,paard,berg,mensen",
    "Polish": "plaża,budynki,autobus,dinozaur,słoń,kwiat,jedzenie,koń,góra,ludzie",
    "Turkish": "plaj,binalar,otobüs,dinozor,fil,çiçek,yemek,at,dağ,insanlar",
    "Indonesian": "pantai,bangunan,bus,dinosaurus,gajah,bunga,makanan,kuda,gunung,orang",
    "Russian": "пляж,здания,автобус,динозавр,слон,цветок,еда,лошадь,гора,люди",
    "Greek": "παραλία,κτίρια,λεωφορείο,δεινόσαυρος,ελέφαντας,λουλούδι,φαγητό,άλογο,βουνό,άνθρωποι",
    "Arabic": "شاطئ,مباني,حافلة,ديناصور,فيل,زهرة,طعام,حصان,جبل,ناس",
    "Hindi": "समुद्र तट,इमारतें,बस,डायनासोर,हाथी,फूल,खाना,घोड़ा,पहाड़,लोग",
    "Chinese": "海滩,建筑,公交车,恐龙,大象,花,食物,马,山,人",
    "Japanese": "ビーチ,建物,バス,恐竜,象,花,食べ物,馬,山,人々",
    "Korean": "해변,건물,버스,공룡,코끼리,꽃,음식,말,산,사람들",
}
SENTENCES = [
    "A red double-decker bus, seen from the side.",
    "two horses (a mare & her foal) in a field",
    "It's  a\tDOG!",
    "an aerial photo of a harbour with 1,000+ boats",
    "black/white <sketch> of a “café” — İstanbul…",
    "snow on a mountain at sunrise " * 8,
]


def published(descriptor, kind=AutoModel):
    return kind.from_pretrained(descriptor.release.repository, revision=descriptor.release.revision)


def cosines(ours, theirs):
    return (np.asarray(ours) * torch.nn.functional.normalize(theirs.float()).numpy()).sum(axis=1)


def batch_of(inputs):
    return torch.from_numpy(np.stack(inputs)).permute(0, 3, 1, 2).contiguous()


def mixed():
    return [path for name in LABELLED for path in files_of(name)[::100][:12]]


def dinov2():
    """From the same files, on all cores, by the clock."""
    model, rows, corel = published(get_descriptor("dinov2")).eval(), [], files_of("corel1000")[::16]
    for size in (224, 140):
        exact, quick = (get_descriptor(f"dinov2:size={size},precision={each}") for each in ("float", "int8"))

        def from_files(batch, exact=exact):
            for start in range(0, len(corel), batch):
                paths = corel[start : start + batch]
                model(batch_of([exact.prepared(decode(Image.open(path), 10**9)) for path in paths]))

        inputs = [exact.prepared(decode(path, exact.area)) for path in mixed()]
        truth = model(batch_of(inputs)).pooler_output
        least, mean = (cosines(list(map(each.run, inputs)), truth) for each in (exact, quick))
        times = race(
            2,
            ours=lambda quick=quick: pixkin.describe(corel, quick),
            one=lambda: from_files(1),
            many=lambda: from_files(16),
        )
        ours, best = len(corel) / times["ours"], len(corel) / min(times["one"], times["many"])
        rows.append(
            (size, f"{least.min():.5f}", f"{mean.mean():.3f}", f"{ours:.0f}", f"{best:.0f}", f"{ours / best:.1f}x")
        )
    table(("size", "least cosine, float", "mean cosine, int8", "images a second", "PyTorch", "speed ratio"), rows)


def siglip():
    """From the same files and texts, on one core, by processor time."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    exact, quick = get_descriptor("siglip:precision=float"), get_descriptor("siglip")
    model, tokenizer = published(exact).eval(), published(exact, AutoTokenizer)

    def pixels(paths):
        squares = (Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC) for path in paths)
        return batch_of([np.asarray(square, np.float32) / 127.5 - 1 for square in squares])

    paths, texts = mixed(), SENTENCES + [word for words in LANGUAGES.values() for word in words.split(",")[::5]]
    ids = tokenizer(texts, padding="max_length", return_tensors="pt").input_ids
    same = sum(quick.load_text().tokens(text) == row for text, row in zip(texts, ids.tolist(), strict=True))
    print(f"The same tokens as transformers for {same} of {len(texts)} texts.\n")
    towers = {
        "image": (lambda each: pixkin.describe(paths, each), model.vision_model(pixels(paths)).pooler_output),
        "text": (lambda each: each.describe_text(texts), model.text_model(ids).pooler_output),
    }
    rows = []
    for name, (ours, truth) in towers.items():
        full, small = cosines(ours(exact), truth), cosines(ours(quick), truth)
        rows.append((name, len(truth), f"{full.min():.4f}", f"{small.mean():.3f}", f"{small.min():.3f}"))
    table(("tower", "inputs", "least cosine, float", "mean cosine, int8", "least cosine, int8"), rows)

    corel, tower = files_of("corel1000")[::125], model.vision_model
    rivals = {
        "float": (tower, torch.float32),
        "bfloat16": (copy.deepcopy(tower).bfloat16(), torch.bfloat16),
        "dynamic int8": (torch.ao.quantization.quantize_dynamic(tower, {torch.nn.Linear}), torch.float32),
    }

    def in_batches(network, dtype, size):
        batches = (pixels(corel[start : start + size]).to(dtype) for start in range(0, len(corel), size))
        return torch.cat([network(batch).pooler_output for batch in batches])

    ways = {
        "pixkin, int8": [lambda: torch.from_numpy(pixkin.describe(corel, quick, workers=1))],
        "pixkin, float": [lambda: torch.from_numpy(pixkin.describe(corel, exact, workers=1))],
    }
    for name, rival in rivals.items():
        ways[f"PyTorch, {name}"] = [lambda rival=rival, size=size: in_batches(*rival, size) for size in (1, 8)]
    best, found = dict.fromkeys(ways, np.inf), {}
    for _ in range(3):
        for name, work in ((name, work) for name, works in ways.items() for work in works):
            start = time.process_time()
            found[name] = work()
            best[name] = min(best[name], time.process_time() - start)
    truth = torch.nn.functional.normalize(found["PyTorch, float"])
    table(
        ("", "images a second", "pixkin's int8 is faster by", "mean cosine"),
        [
            (
                name,
                f"{len(corel) / took:.1f}",
                f"{took / best['pixkin, int8']:.1f}x",
                f"{cosines(truth, found[name]).mean():.3f}",
            )
            for name, took in best.items()
        ],
    )
    torch.set_num_threads(threads)


def languages():
    """The share of the 20 Corel photos nearest to a class's name that are of that class."""
    paths, descriptor = files_of("corel1000"), get_descriptor("siglip")
    vectors, classes = pixkin.describe(paths, descriptor), np.unique([p.parent for p in paths], return_inverse=True)[1]
    rows = []
    for language, words in LANGUAGES.items():
        nearest = np.argsort(-descriptor.describe_text(words.split(",")) @ vectors.T)[:, :20]
        rows.append((language, f"{np.mean(classes[nearest] == np.arange(10)[:, None]):.2f}"))
    table(("language", "P@20"), rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (dinov2, siglip, languages)}
    with torch.inference_mode():
        for name in sys.argv[1:] or parts:
            parts[name]()
