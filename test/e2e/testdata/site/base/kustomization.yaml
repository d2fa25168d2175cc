resources: [site.yaml]
configMapGenerator: [{name: page, literals: [text=base]}]
