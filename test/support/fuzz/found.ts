/** Inputs that once broke a parser: the target, what is odd about the input, the verdict, and the input gzipped in base64. */
export const FOUND = [
  [
    'DNS signature',
    'a signature that ends early',
    'accepted',
    'H4sIAAAAAAACA2NgZGBgAGEgyZjInlqRmFuQkwoSYmTOTq1kYPjF8B8sy8CdkZuYrFuckWhkagYRYWDUYVDgZlkqEbLO+8wr58nPqiVnsRZk7lM2bWtXeaQV91xL1YkFYjgAEX+nD2cAAAA=',
  ],
  [
    'partition table',
    'a first copy whose partition ends before it starts',
    'accepted',
    'H4sIAAAAAAAAA+3dP0oDQRQH4DdRbHVbG8N2VhbWq4jRYCdiKlPYWgWCjYUQMLVg6RVU8ALWdhaChQew9gz+2wVZBCWSgPJ9xQzMzJvHMAf4RfCXNeI5pUgRsTpCdediY3Orub22sxuRohsRd2f7i287qTxR3TpVzkU5Z1mW5fny+rDVedco16dfh0FEPNzvXf7qYUzEdXE7ezLst0+PioPH9vFT/V/nPo4163X96EUvDsfev2q8NKb+AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAADwlR/m/8ZCrU7+7/9Qz/++ucpb8Sn3u8oB/y7/e6Vcr/K/52cG5xN9CCN5AdZ/RuAAgAAA',
  ],
  [
    'ISO config drive',
    'a file and a folder of one name',
    'accepted',
    'H4sIAAAAAAAAA+3dXU/aUBzH8V+5MGC4WIibD/OxumRZBraNWcw0S4hyswddhF0TJugYGy5D4sWyd7N3sRe3pacoqA2HuAk+fD9GW9r/kUpMfuec0iIBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABna9vzfMdat3/UPKgfZgNb3e9ziz7PKznht5JJbUabNh92dz8Kf7iajB5NKhkukqo65kgTZ+1HbK+y3zipNGqjPg4MReB5nud7vtdxeYN3weUNo/+nBQAjMWD+a19HaupAdR0qq0CLF746TvP/yWqh76/rzf9StKn0uLt7Vib/56JHczc1/7WnivbV0Ikqaoh+wN1G/gO4Q/4Mmv8AAAAAAAAAAODWcMx77ML5/5SmzNru+8JOsZTfeqNxTZuT7YHnB2Vvvex7Y5oxW97mS4ViadTHDgAArsac+Z8MF6lwbUpOb/5LmlaiN/8lzShB/gMAcJvZr7GzVjjPzMyB6T3EVqS6XQoAAHADuJbsHiT/n5vzBGauILZivDuBoKfmDIKZRYitHWNqAQCAa+dastux9xCcQEtRxVI6WqarZ9fmhxUP3hVK+fJ2vpTPvS7u7mz4ysntPH0qWqbOt0h/KBb2ohYb/lBeBwAA7hPXMh4fLP+Xo4rlwfN/Jdq9Qv4DADB8jrnHXpi9Gc1Ha0f6ppqaauk4urvdhBaiuA/kyVegrDytKytfXtrc+i8hfVFFx6qZVgAA4EYzo+65cJEJ1+blxOW/pIXwQsC4/Je0qAT5DwDA7WG/x761wlkzMwdh7+FXbEXmcpdiFH8qAADocM+y++r5/8KcHzBzBLEVE3ETB8qdfmjQYnyrNFMKAABcE9eS3Y69h+C8srz/f1ZfVTMj/7KqJtMryumzWuYjBdcs1wJk1FZLNX3vaQ0AAP6FaxmFD5b//d//b8v//tcCkP8AAPxvP9x2u151X7pt9+eojwUAAAzH8tLqx3pztfVp1AcCAACGhvE/AAD3D+N/AADun7+RYd4jACgBAA==',
  ],
  [
    'ELF',
    'a section past the end',
    'refused',
    'H4sIAAAAAAACA6t39XFjYmRAAnYM2IADhkgrAxOUxYZF/QEorQClGRlwA2YsYg+gtAADfsBIyPyczKRkveJ8PTMIFwAli3V08AAAAA==',
  ],
  [
    'policy file',
    'an alias with no anchor',
    'refused',
    'H4sIAAAAAAACA0u0UlBLVFAqys9JtUpMyc3MU8gvUigqBfKSlLiSrBSioyFyFUo6CkoOSrFAUlEplivZSkGLgQsADRhR3T0AAAA=',
  ],
  [
    'log archive',
    'a size that is no number',
    'refused',
    'H4sIAAAAAAAAA+3TTQqFIBQFYJu2CpdwLGvwdlMQ9Ec3TJf19hgvokCoRiYP7je5ooLHwenJmakaRUgAUGq9TQD+BJQ61799lWlkQiJoqp1bbGUEYIjs3b2nc/9zf6Imsh9JQxo7CIuim8O/cdX/79F/eP1XRa65/29obAvp5jSJHYQxxtirVjPPCTMADAAA',
  ],
  [
    'log archive',
    'a folder with a size',
    'accepted',
    'H4sIAAAAAAACA8vJT9dnoDEwAAIzExMwDQTotCESGypuZmpkwqBgykAHUFpcklgEtJJhFIyCUTAKRhYAAN8EeVIABgAA',
  ],
  [
    'stanzas',
    'a value that looks like a prompt',
    'accepted',
    'H4sIAAAAAAAAA32NsQrCQBBEsd2vGGKdItoFDvwDwVZSXJKNJtztHncXgxZ+u5xYWw1veMzsomo+ecG728OlkSfULxp5sqvLtejILQG3qGtIJm1zHu7k2E5NqbVf8jOwKRoBJb7881AbXP/ur4njoN6zZFNddENT0blfeMgQ67lFuToQkMSHB8c0q5gjfQAy2cO5tQAAAA==',
  ],
  [
    'boot bundle',
    'a size in base 256 that is no number',
    'refused',
    'H4sIAAAAAAACA9WSMW6UQQyFt96Cho4i/E3KgD22xzMFBV0KqFbUkWc8k6zCRtG/yQW4AkVaJI5BwRFyATrKIFFQIaVgIlCk9CRSvuZJtvSen+TV/usgcfXu7WpxbwBAZJ5udHCj7cvzna+vfjw5uHrz7OLX5cfrz5+ufh982L3++e3l91PAKKiLCRYPwPn2zOZx0n8o+a/cX30kZOvFPZtCMPSWIAAHrhYcqTYUaMXHquWca6hYEZWloMSk0Urq07Q9Wm/MIr9ofb1ETOzwlKkAi4mz9thKoWo4ZqwBWTmOzNBFNHFOnikHDkJJEoVpOpzPy61dVldriavnnqt7o0bSSQpk8KrQ1Z1CzNRTT5SxKFVBzjoeDiDBNNlhOznbs3kzHI/bfNLeL8FlBCZB08AaA1L2jl0qsxkED1W0lq46nDE7FSKuUnsbpaWi3zWdbePr7fFy8Tj5A3/1GDsABAAA',
  ],
  ['nftables', 'JSON with no rules in it', 'refused', 'H4sIAAAAAAACA6uuBQBDv6ajAgAAAA=='],
  [
    'storcli',
    'a size with two points, and a state that every object has',
    'accepted',
    'H4sIAAAAAAACAzWMMQrDMAxFr2I0h5Cx9Zi6lECHUGcrHYyroeDYxZKXGt89SqCgQf8/PVW4pMg5hYCZQD+r5HV18a0sOy5SVfhvYIv3SAStgwfSN0VCZRy7/Wg26j7Z5XhxnYy2gcXQA3SHjxK8CJyL55SlNTehAj+/nfX9cDqrZYT2ajIb6Q5PQpcAAAA=',
  ],
];
