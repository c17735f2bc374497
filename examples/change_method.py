"""Print the top terms of six methods from one pass over a simulated stream."""

import stream_fs as sfs

model = sfs.ReviewRater()
model.learn_many(*zip(*sfs.simulated_reviews(10_000), strict=True))

for method in ("rr-igor", "var-idf", "rr-var-idf", "rr-ac-idf", "fsatd", "rr-fsatd"):
    model.mutate({"method": method, "k": 6})
    print(f"{method:<11}", ", ".join(model.selector.refresh().terms))
