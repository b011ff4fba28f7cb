// The links of one stored sample of a fit.
// $dataset (dataset): the dataset
// $layer (layer): the layer
// $fit (fit = null): the fit; by default the layer's latest
// $sample (integer = 0): which sample, counted from 0
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
CALL (a) { MATCH (a)-[r:NULL_LINK]->(b) RETURN r, b }
WITH * WHERE b.dataset = a.dataset AND r.layer = $layer AND r.fit = $fit AND $sample IN r.samples
RETURN a.id AS source, b.id AS target, r.p AS p,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
ORDER BY source, target
