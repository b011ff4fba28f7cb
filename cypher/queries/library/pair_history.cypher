// The links between two nodes in every layer and context.
// $dataset (dataset): the dataset
// $source (id): one node
// $target (id): the other
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (a:Node {dataset: $dataset, id: $source}) USING INDEX SEEK a:Node(dataset, id)
CALL (a) { MATCH (a)-[r]-(b) RETURN r, b }
WITH * WHERE b.id = $target AND b.dataset = $dataset
WITH DISTINCT r, startNode(r) AS a, endNode(r) AS b
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE type(r) = l.type AND (l.context IS NULL OR r.context = l.context)
RETURN l.name AS layer, l.context AS context, a.id AS source, b.id AS target,
  coalesce(r.weight, 1.0) AS weight,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
ORDER BY l.type, l.time, context, layer
