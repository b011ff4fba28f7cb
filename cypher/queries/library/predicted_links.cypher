// The likeliest absent links that are stored for a layer.
// $dataset (dataset): the dataset
// $layer (layer): the layer
// $fit (fit = null): the prediction or the fit; by default the layer's latest
// $limit (integer = 20): the most rows to give
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
CALL (a) { MATCH (a)-[r:PREDICTED]->(b) RETURN r, b }
WITH * WHERE b.dataset = a.dataset AND r.layer = $layer AND coalesce(r.fit, r.result) = $fit
RETURN a.id AS source, b.id AS target, r.p AS p, r.distance AS distance, r.score AS score,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
ORDER BY coalesce(score, p) DESC, source, target LIMIT $limit
