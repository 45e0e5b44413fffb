- type: function
  function:
    name: weather
    parameters: {type: object, properties: {city: {type: string}}}
