import js from '@eslint/js';

const MARKUP = '/^(innerHTML|outerHTML|insertAdjacentHTML|srcdoc)$/';

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc knows the browser's names.
      eqeqeq: 'error',
      'max-len': ['error', 100],
      'max-lines': ['error', 400],
      'no-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-syntax': [
        'error',
        { selector: `Identifier[name=${MARKUP}]`, message: 'Names from a profile must stay text.' },
      ],
    },
  },
];
