// The links of a layer that a fit finds least likely.
// $dataset (dataset): the dataset
// $layer (layer): the layer
// $fit (fit = null): the fit; by default the layer's latest
// $limit (integer = 20): the most rows to give
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l {name: $layer}) USING INDEX SEEK d:Dataset(name)
MATCH (l)-[:HAS_FIT]->(f {name: $fit})
// A large fit lists the nodes where its 100 least likely links start.
WITH l, f.p_property AS key, CASE WHEN $limit <= 100 THEN f._shortlist END AS starts
CALL (starts) {
  UNWIND starts AS id
  MATCH (a:Node {dataset: $dataset, id: id}) USING INDEX SEEK a:Node(dataset, id)
  RETURN a
  UNION ALL
  WITH * WHERE starts IS NULL
  MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
  RETURN a
}
CALL (a) { MATCH (a)-[r]->(b) RETURN r, b }
WITH * WHERE type(r) = l.type AND (l.context IS NULL OR r.context = l.context)
WITH a, b, r[key] AS p WHERE p IS NOT NULL AND b.dataset = $dataset
WITH a, b, p ORDER BY p, a.id, b.id LIMIT $limit
// Neo4j measures in metres on a sphere of 6378.14 km, and Interplex in km on one of 6371.0088.
RETURN a.id AS source, b.id AS target, p, point.distance(a.location, b.location) *
    CASE WHEN a.location.crs STARTS WITH 'wgs' THEN 6371.0088 / 6378140 ELSE 1 END AS distance,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
