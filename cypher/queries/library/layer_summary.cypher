// The links, linked nodes, total weight and mean link length of each layer.
// $dataset (dataset): the dataset
CALL () {
  MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
  CALL (a) { MATCH (a)-[r]->(b) RETURN r, b }
  WITH * WHERE b.dataset = a.dataset
  // Neo4j measures in metres on a sphere of 6378.14 km, and Interplex in km on one of 6371.0088.
  WITH a, r, b, point.distance(a.location, b.location) *
    CASE WHEN a.location.crs STARTS WITH 'wgs' THEN 6371.0088 / 6378140 ELSE 1 END AS length
  UNWIND [a, b] AS n
  WITH type(r) AS type, r.context AS context, count(DISTINCT n) AS nodes, count(*) / 2 AS links,
    sum(coalesce(r.weight, 1.0)) / 2 AS weight, avg(length) AS distance
  RETURN collect([type, context, nodes, links, weight, distance]) AS totals
}
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WITH l, [t IN totals WHERE t[0] = l.type AND coalesce(t[1], '') = coalesce(l.context, '')][0] AS t
RETURN l.name AS layer, l.type AS type, l.directed AS directed, coalesce(t[2], 0) AS nodes,
  coalesce(t[3], 0) AS links, coalesce(t[4], 0.0) AS weight, t[5] AS mean_distance
ORDER BY layer
