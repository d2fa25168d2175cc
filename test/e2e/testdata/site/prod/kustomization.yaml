resources: [../base]
namePrefix: prod-
configMapGenerator: [{name: page, behavior: merge, literals: [text=one]}]
