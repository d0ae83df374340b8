description: The volumes to build on controller 0, one a line, in storcli's words
schema: { type: string, minLength: 1 }
default: type=raid1 drives=252:0-1
