// A layer's links in each band of length, against their count in a fit's stored samples.
// $dataset (dataset): the dataset
// $layer (layer): the layer
// $fit (fit = null): the fit; by default the layer's latest
// $width (number = 500): the width of a band; links without a length share one
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l {name: $layer}) USING INDEX SEEK d:Dataset(name)
MATCH (d)-[:HAS_RESULT]->(s {analysis: 'samples', layer: $layer, fit: $fit})
WHERE s.stale IS NULL
WITH l, s.samples AS n
MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
CALL (a) { MATCH (a)-[r]->(b) RETURN r, b }
WITH * WHERE b.dataset = a.dataset
  AND ((type(r) = l.type AND (l.context IS NULL OR r.context = l.context))
    OR (r:NULL_LINK AND r.layer = $layer AND r.fit = $fit))
// Neo4j measures in metres on a sphere of 6378.14 km, and Interplex in km on one of 6371.0088.
WITH n, r, floor(point.distance(a.location, b.location) *
  CASE WHEN a.location.crs STARTS WITH 'wgs' THEN 6371.0088 / 6378140 ELSE 1 END / $width) AS band
// Sample -1 is the layer itself.
UNWIND CASE WHEN r:NULL_LINK THEN r.samples ELSE [-1] END AS sample
WITH n, band, sample, count(*) AS links
WITH n, band, sum(CASE sample WHEN -1 THEN links ELSE 0 END) AS observed,
  sum(CASE sample WHEN -1 THEN 0.0 ELSE links END) AS total,
  sum(CASE sample WHEN -1 THEN 0.0 ELSE links ^ 2 END) AS squares
RETURN band * $width AS lower, (band + 1) * $width AS upper, observed, total / n AS null_mean,
  CASE WHEN n > 1 THEN sqrt((n * squares - total ^ 2) / n / (n - 1)) END AS null_sd
ORDER BY lower
