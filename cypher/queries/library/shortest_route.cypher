// A route of the fewest links across all layers, one row for each link. It keeps to directions.
// $dataset (dataset): the dataset
// $source (id): where it starts
// $target (id): where it ends
// $source_kind (kind = null): the source's kind, where kinds share an id
// $target_kind (kind = null): the target's kind
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE l.derived_from IS NULL
WITH collect(l) AS layers, collect(DISTINCT CASE WHEN l.context IS NULL THEN l.type END) AS types,
  collect(l.type + ' ' + l.context) AS contexts,
  collect(DISTINCT CASE WHEN l.directed THEN l.type END) AS one_way
MATCH (a:Node {dataset: $dataset, id: $source}) USING INDEX SEEK a:Node(dataset, id)
WHERE $source_kind IS NULL OR a.kind = $source_kind
MATCH (b:Node {dataset: $dataset, id: $target}) USING INDEX SEEK b:Node(dataset, id)
WHERE $target_kind IS NULL OR b.kind = $target_kind
WITH layers, types, contexts, one_way, a, b SKIP 0
MATCH route = SHORTEST 1 (a) ((x)-[r]-(y) WHERE y.dataset = $dataset
  AND (type(r) IN types OR r.context IS :: STRING AND type(r) + ' ' + r.context IN contexts)
  AND (NOT type(r) IN one_way OR startNode(r) = x))* (b)
WITH layers, route ORDER BY length(route) LIMIT 1
UNWIND range(0, length(route) - 1) AS i
WITH layers, i, nodes(route)[i] AS a, nodes(route)[i + 1] AS b, relationships(route)[i] AS r
// Neo4j measures in metres on a sphere of 6378.14 km, and Interplex in km on one of 6371.0088.
RETURN i + 1 AS step, a.id AS source, b.id AS target,
  [l IN layers WHERE type(r) = l.type AND (l.context IS NULL OR r.context = l.context)][0].name AS layer,
  point.distance(a.location, b.location) *
    CASE WHEN a.location.crs STARTS WITH 'wgs' THEN 6371.0088 / 6378140 ELSE 1 END AS distance,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
ORDER BY step
