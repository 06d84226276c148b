name: FairFace
licence: CC BY 4.0
credit: Kimmo Karkkainen and Jungseock Joo, 2021
