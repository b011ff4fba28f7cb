// The heaviest links of a layer.
// $dataset (dataset): the dataset
// $layer (layer): the layer
// $limit (integer = 20): the most rows to give
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l {name: $layer}) USING INDEX SEEK d:Dataset(name)
MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
CALL (a) { MATCH (a)-[r]->(b) RETURN r, b }
WITH * WHERE b.dataset = a.dataset
  AND type(r) = l.type AND (l.context IS NULL OR r.context = l.context)
WITH a, b, coalesce(r.weight, 1.0) AS weight ORDER BY weight DESC, a.id, b.id LIMIT $limit
RETURN a.id AS source, b.id AS target, weight,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
